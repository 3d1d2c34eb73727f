"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST

from nearkin import __version__
from nearkin.apps.server import messages
from nearkin.apps.server.front import Front, as_json
from nearkin.apps.server.guard import Guard
from nearkin.apps.server.messages import Problem, Receipt
from nearkin.apps.server.metrics import Metrics
from nearkin.apps.server.refusal import Refusal, invalid
from nearkin.apps.server.service import Service

MOST_THREADS = 40  # so that a few long requests hold up no other
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)

Name = Annotated[str, Path(description="The stem of the model's file.")]


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return as_json(content)


def application(service: Service, guard: Guard, on_start: Callable[[], None] = lambda: None) -> Front:
    """An ASGI application, which closes the service when it ends."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MOST_THREADS))
        on_start()
        yield
        await asyncio.to_thread(service.close)

    api = FastAPIOffline(
        redoc_url=None,
        static_url="/docs/files",
        title="nearkin",
        version=__version__,
        lifespan=lifespan,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={Refusal: _refused, RequestValidationError: _refused},
    )
    bearer = [Depends(HTTPBearer(auto_error=False))] if guard.token else []  # for the OpenAPI page; the guard checks
    problems: dict[int | str, Any] = {"4XX": {"model": Problem}, "5XX": {"model": Problem}}
    api.include_router(_models(service), dependencies=bearer, responses=problems)
    api.include_router(_rest(service, metrics := Metrics(service)))
    return Front(api, service, guard, metrics)


async def _refused(_: Request, error: Exception) -> Response:
    refusal = invalid(error.errors(), error.body) if isinstance(error, RequestValidationError) else error
    assert isinstance(refusal, Refusal)
    return refusal.response()


def _models(service: Service) -> APIRouter:
    """A plain `def` runs on a thread."""
    router = APIRouter(prefix="/models")

    @router.get("")
    def models() -> Json:
        """Describe every model."""
        return Json({"models": [served.described() for served in service.models.values()]})

    @router.get("/{name}")
    def describe(name: Name) -> Json:
        """Its kind, the `routes` that it answers, an `example` row, and `learned`, the count of answers taken in."""
        return Json(service.served(name).described())

    @router.post("/{name}/predict", response_model=messages.Predictions)
    async def predict(name: Name, asked: messages.Predict) -> Json:
        """A prediction for each row, and a ticket to give feedback with."""
        return Json(await service.answer(name, "predict", asked))

    @router.post("/{name}/feedback", response_model_exclude_none=True)
    async def feedback(name: Name, given: messages.Feedback) -> Receipt:
        """Say what was true. A ticket counts once, however often it is sent."""
        return await service.feedback(name, given)

    @router.post("/{name}/search")
    async def search(name: Name, asked: messages.Search) -> Json:
        """The `ids`, `distances` and, for a table, `rows` nearest to each of some rows, or `like` each of some ids."""
        return Json(await service.answer(name, "search", asked))

    @router.post("/{name}/rows", response_model_exclude_none=True)
    async def add(name: Name, given: messages.Add) -> Receipt:
        """Add rows to an index or to k-means, events to a recommender, or queries to a speller."""
        return await service.edit(name, given)

    @router.post("/{name}/remove", response_model_exclude_none=True)
    async def remove(name: Name, given: messages.Remove) -> Receipt:
        """Remove rows from an index."""
        return await service.edit(name, given)

    @router.post("/{name}/recommend")
    async def recommend(name: Name, asked: messages.Recommend) -> Json:
        """`ids`, `scores`, `because`, `fallback` and `tickets`. The answer to a ticket is the item that was chosen."""
        return Json(await service.answer(name, "recommend", asked))

    @router.post("/{name}/similar")
    async def similar(name: Name, asked: messages.Similar) -> Json:
        """The `ids` and `scores` of the items most like each of these."""
        return Json(await service.answer(name, "similar", asked))

    @router.post("/{name}/spell")
    async def spell(name: Name, asked: messages.Spell) -> Json:
        """`corrected`, `suggestions` and `tickets`. The answer to a ticket is what was meant."""
        return Json(await service.answer(name, "spell", asked))

    @router.post("/{name}/refit", response_model_exclude_none=True)
    async def refit(name: Name) -> Receipt:
        """Fit anew to everything learned so far, while the old model goes on answering."""
        return await service.refit(name)

    return router


def _rest(service: Service, metrics: Metrics) -> APIRouter:
    router, own = APIRouter(), files(__package__)
    html, script = (own.joinpath(name).read_bytes() for name in ("page.html", "page.js"))

    @router.get("/health")
    async def health() -> Json:
        """`ok`; or `read-only` while the store cannot be written, when predictions still work."""
        return Json({"status": "ok" if service.writer.fault is None else "read-only"})

    @router.get("/metrics", response_class=Response)
    def prometheus() -> Response:
        """For Prometheus."""
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    @router.get("/", include_in_schema=False)
    async def page() -> Response:
        return Response(html, headers={"Content-Security-Policy": POLICY}, media_type="text/html")

    @router.get("/page.js", include_in_schema=False)
    async def page_script() -> Response:
        return Response(script, media_type="text/javascript")

    return router
