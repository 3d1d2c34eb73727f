"""What Prometheus reads. Every label is a name of ours or of a loaded model, so no request can add a series."""

from functools import cache, partial
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest

from nearkin.apps.server.service import Service

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self, service: Service) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        labels = ["model", "route", "status"]
        seconds = Histogram("nearkin_request_seconds", "Time to answer.", labels, registry=registry, buckets=BUCKETS)
        self.series = cache(seconds.labels)
        learned = Gauge("nearkin_learned", "Answers taken in.", ["model"], registry=registry)
        for served in service.models.values():
            learned.labels(served.name).set_function(partial(_learned, served))
        writable = Gauge("nearkin_store_writable", "0 if the last write failed.", registry=registry)
        writable.set_function(lambda: service.writer.fault is None)

    def text(self) -> bytes:
        return generate_latest(self._registry)


def _learned(served: Any) -> float:
    return float(served.state.learned)
