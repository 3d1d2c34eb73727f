// Whatever comes from a model or a visitor is put on the page as text, never as markup.
"use strict";

const REFRESH_MS = 2000;
const cards = new Map();
let token = "";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shown(value) {
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(4)));
  return value === null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);
}

function table(rows) {
  const names = [...new Set(rows.flatMap(Object.keys))];
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, shown(cell).slice(0, 200))));
  return element("table", {}, line("th", names), ...rows.map((row) => line("td", names.map((name) => row[name] ?? null))));
}

async function call(path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  document.querySelector("#entry").hidden = response.status !== 401;
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

// What was typed, as the type that is wanted if it can be. If it cannot, the server says so.
function parsed(text, type) {
  if (text.trim() === "") return null;
  if (type === "text" || type === "category") return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

// A labelled box, and a function that gives its value.
function box({ name, type, example, choices = [] }) {
  const value = typeof example === "string" ? example : example === null ? "" : JSON.stringify(example);
  const input = element("input", type === "picture" ? { name, type: "file" } : { name, value });
  const label = element("label", {}, name, input);
  if (choices.length) {
    const id = `choices-${Math.random()}`;
    label.append(element("datalist", { id }, ...choices.map((choice) => element("option", { value: choice }))));
    input.setAttribute("list", id);
  }
  return [label, () => (type === "picture" ? base64(input.files[0]) : parsed(input.value, type))];
}

async function base64(file) {
  const bytes = file && new Uint8Array(await file.arrayBuffer());
  return bytes ? btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) : null;
}

// For each model's usual route: the request for a row, what to show of the reply, and what feedback is.
const ROUTES = {
  predict: {
    request: (row) => ({ rows: [row] }),
    headline: ({ predictions: [guess] }) => (guess === null ? "No idea yet" : shown(guess)),
    answer: (model) => ["What was true?", model.answers],
  },
  spell: {
    request: (text) => ({ texts: [text ?? ""] }),
    headline: (reply) => reply.corrected[0],
    answer: () => ["What was meant?", "text"],
  },
  search: {
    request: (row) => ({ rows: [row] }),
    rows: (reply) => reply.ids[0].map((id, at) => ({ id, distance: reply.distances[0][at], ...reply.rows?.[0][at] })),
  },
  recommend: {
    request: (row) => ({ users: Object.values(row) }),
    rows: (reply) => reply.ids[0].map((item, at) => ({ item, score: reply.scores[0][at], because: reply.because[0][at] })),
    answer: (model) => ["Which item was chosen?", model.inputs[1].type],
  },
};

function card(model) {
  const section = document.querySelector("template").content.firstElementChild.cloneNode(true);
  const part = (selector) => section.querySelector(selector);
  const path = `models/${encodeURIComponent(model.name)}`;
  const route = ROUTES[model.routes[0]];
  const whole = { name: "row", type: typeof model.example === "string" ? "text" : "json", example: model.example };
  const inputs = model.kind === "recommender" ? model.inputs.slice(0, 1) : model.inputs;
  const boxes = (inputs.length ? inputs : [whole]).map(box);
  const [question, answerType] = route.answer?.(model) ?? [];
  let ticket;

  function onSubmit(selector, act) {
    part(selector).addEventListener("submit", async (event) => {
      event.preventDefault();
      try {
        Object.assign(part(".said"), { textContent: await act(), className: "said" });
      } catch (error) {
        Object.assign(part(".said"), { textContent: error.message, className: "said wrong" });
      }
    });
  }

  onSubmit(".ask", async () => {
    const values = await Promise.all(boxes.map(([, value]) => value()));
    const row = inputs.length ? Object.fromEntries(inputs.map(({ name }, at) => [name, values[at]])) : values[0];
    const reply = await call(`${path}/${model.routes[0]}`, route.request(row));
    ticket = reply.tickets?.[0];
    part("output").textContent = route.headline?.(reply) ?? "";
    part(".found").replaceChildren(route.rows ? table(route.rows(reply)) : "");
    part(".tell").hidden = !(ticket && model.routes.includes("feedback"));
    return "";
  });
  onSubmit(".tell", async () => {
    await call(`${path}/feedback`, { ticket, answer: parsed(part(".tell input").value, answerType) });
    part(".tell").reset();
    part(".tell").hidden = true;
    await refresh();
    return "Learned. Ask again.";
  });
  part("h2").textContent = model.title ?? model.name;
  part(".ask").prepend(...boxes.map(([label]) => label));
  part(".tell span").textContent = question ?? "";
  part("aside").hidden = !model.routes.includes("feedback");
  document.querySelector("main").append(section);
  return part;
}

const standing = ({ name, score, score_name }) => ({ guesser: name, [score_name]: score });

async function refresh() {
  const trouble = document.querySelector("#trouble");
  try {
    for (const model of (await call("models")).models) {
      if (!cards.has(model.name)) cards.set(model.name, card(model));
      const part = cards.get(model.name);
      part(".summary").textContent = model.summary;
      part(".learned").textContent = model.learned.toLocaleString("en");
      part(".board").replaceChildren(model.leaderboard ? table(model.leaderboard.map(standing)) : "");
    }
    trouble.textContent = "";
  } catch (error) {
    trouble.textContent = error.message;
  }
}

document.querySelector("#entry").addEventListener("submit", (event) => {
  event.preventDefault();
  token = event.target.querySelector("input").value;
  refresh();
});
refresh();
setInterval(() => document.hidden || refresh(), REFRESH_MS);
