"""FastAPI around scikit-learn's k-NN, at its leanest: no pandas, no pipeline, and our Uvicorn settings."""

import json
import socket
import sys
from pathlib import Path

import numpy as np
import sklearn
import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sklearn.feature_extraction import DictVectorizer
from sklearn.neighbors import KNeighborsClassifier


def application(rows: list, labels: list, is_async: bool) -> FastAPI:
    is_table = isinstance(rows[0], dict)
    vectors = DictVectorizer(sparse=False).fit(rows).transform if is_table else np.array
    scale = vectors(rows).std(axis=0) if is_table else 1.0
    model, app = KNeighborsClassifier(5).fit(vectors(rows) / scale, labels), FastAPI()
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)

    class Asked(BaseModel):
        rows: list[dict[str, float | str]] if is_table else list[list[float]]

    def predict(name: str, asked: Asked) -> JSONResponse:
        return JSONResponse({"predictions": model.predict(vectors(asked.rows) / scale).tolist()})

    async def predict_on_the_loop(name: str, asked: Asked) -> JSONResponse:
        return predict(name, asked)

    app.post("/models/{name}/predict")(predict_on_the_loop if is_async else predict)
    return app


if __name__ == "__main__":
    training, form, settings = sys.argv[1:]
    app = application(*json.loads(Path(training).read_text()), form == "async def")
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen(2_048)
    print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
    uvicorn.Server(uvicorn.Config(app, **json.loads(settings))).run([listener])
