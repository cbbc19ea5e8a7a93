"""Figures for Prometheus. They are read from the database, so any server gives the same."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from protest.supervisor.reach import User
from protest.supervisor.storage.runs import Status
from protest.supervisor.storage.store import Store


class Figures(Collector):
    def __init__(self, store: Store, user: User) -> None:
        self._store = store
        self._user = user

    def collect(self) -> Iterator[GaugeMetricFamily]:
        totals, workers = self._store.runs.totals(self._user), self._store.workers.all()
        runs = {status.value: totals.get(status, 0) for status in Status}
        sites = Counter(each.site for each in workers if each.slots)
        slots = {site: sum(each.slots for each in workers if each.site == site) for site in sites}
        for name, meaning, label, values in (
            ("protest_runs", "Stored runs that this token can see.", "status", runs),
            ("protest_workers", "Workers that are online.", "site", sites),
            ("protest_slots", "Runs that can go on at a time.", "site", slots),
        ):
            family = GaugeMetricFamily(name, meaning, labels=[label])
            for key, value in values.items():
                family.add_metric([key], value)
            yield family
