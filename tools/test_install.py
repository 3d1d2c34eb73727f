"""Install the last commit outside the checkout, from a wheel and from a git URL, and do what its README says.

Root can write anywhere, so root runs the read-only part as `nobody`, who must be able to run this Python.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import urllib.request
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NOBODY = {"user": 65_534, "group": 65_534, "extra_groups": []} if os.geteuid() == 0 else {}

STAND_INS = """
from pathlib import Path
import numpy as np, polars as pl
from PIL import Image

random = np.random.default_rng(0)
kinds = np.arange(120) % 3
pl.DataFrame({
    "species": np.array(["Adelie", "Chinstrap", "Gentoo"])[kinds],
    "island": random.choice(["Biscoe", "Dream"], 120),
    "bill_length_mm": random.normal(38 + 5 * kinds).round(1),
    "sex": random.choice(["female", "male", "NA"], 120),
}).write_csv("penguins.csv")
pl.DataFrame(random.integers(1, [40, 60, 6], (600, 3)), ["userId", "movieId", "rating"]).write_csv("ratings.csv")
for label, darkest in [("night", 0), ("day", 128)]:
    Path("photos", label).mkdir(parents=True)
    for number in range(15):
        pixels = random.integers(darkest, darkest + 128, (32, 32, 3), np.uint8)
        Image.fromarray(pixels).save(f"photos/{label}/{number}.jpg")
"""


def install(environment: Path, *arguments: str) -> None:
    subprocess.run([environment / "bin/pip", "install", "--quiet", *arguments], check=True)


def visitor(environment: Path, home: Path, **identity) -> dict:
    """The options for a process in a new folder, which sees the environment's programs and none of our variables."""
    folder = Path(tempfile.mkdtemp(dir=environment.parent))
    folder.chmod(0o777)
    return {"cwd": folder, "env": {"PATH": str(environment / "bin"), "HOME": str(home)}, "text": True, **identity}


def follow(readme: str, options: dict) -> None:
    shell = "".join(re.findall(r"```sh\n(.*?)```", readme, re.DOTALL))
    commands = [shlex.split(line, comments=True) for line in shell.splitlines() if line.startswith("nearkin ")]
    examples = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    assert commands, "the README has no commands"
    assert examples, "the README has no Python"
    subprocess.run(["python", "-c", STAND_INS], check=True, **options)
    for command in commands:
        print(options["cwd"].parent.name, "$", *command, flush=True)
        if command[1] == "serve":
            refusal = subprocess.run([*command, "--port", "0"], capture_output=True, timeout=120, **options)
            print(refusal.stderr, end="", flush=True)
            assert refusal.returncode != 0
            assert re.fullmatch(r".*\[serve\].*\n", refusal.stdout + refusal.stderr), "expected one line"
        else:
            assert subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout
    for code in examples:
        subprocess.run(["python", "-c", code], check=True, **options)


def serve(options: dict) -> None:
    with subprocess.Popen(["nearkin", "serve", "--port", "0", "--json"], stdout=subprocess.PIPE, **options) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for route in ("/", "/docs", "/health", "/models/weight"):
                with direct.open(url + route, timeout=60) as reply:
                    print(reply.status, route, flush=True)
        finally:
            server.terminate()


def fresh(folder: Path) -> tuple[Path, Path]:
    """A virtual environment and a home."""
    (folder / "home").mkdir(parents=True)
    venv.create(folder / "venv", symlinks=True, with_pip=True)
    return folder / "venv", folder / "home"


def from_a_wheel_read_only(clone: Path, readme: str) -> None:
    environment, home = fresh(clone.with_name("wheel"))
    subprocess.run([environment / "bin/pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", home, clone], check=True)
    install(environment, str(next(home.glob("*.whl"))))
    subprocess.run(["chmod", "-R", "a+rX,a-w", environment, home], check=True)
    try:
        follow(readme, visitor(environment, home, **NOBODY))
    finally:
        subprocess.run(["chmod", "-R", "u+w", environment, home], check=True)


def from_a_git_url(clone: Path, readme: str) -> None:
    environment, home = fresh(clone.with_name("git"))
    install(environment, "--no-compile", f"git+{clone.as_uri()}")
    follow(readme, visitor(environment, home))
    install(environment, "--no-compile", f"{clone}[serve]")
    serve(visitor(environment, home))


def main(scratch: Path) -> None:
    scratch.chmod(0o755)
    clone = scratch / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    readme = (clone / "README.md").read_text("utf-8")
    with ThreadPoolExecutor() as pool:
        for check in [pool.submit(way, clone, readme) for way in (from_a_wheel_read_only, from_a_git_url)]:
            check.result()
    print("Every install works.")


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH", None)  # or pip might take the checkout for an installed copy
    try:
        subprocess.run([Path(sys.executable).resolve(), "-c", ""], check=True, cwd="/", **NOBODY)
    except PermissionError:
        sys.exit(f"The user nobody cannot run {sys.executable}; give PYTHON= one that every user can run.")
    with tempfile.TemporaryDirectory(prefix="nearkin-install-") as folder:
        main(Path(folder).resolve())
