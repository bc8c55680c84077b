"""The daemon's health and scores for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from ...errors import EarmarkError
from ..control import Control


def render_metrics(control: Control) -> bytes:
    registry = CollectorRegistry()
    registry.register(_DaemonCollector(control))
    return generate_latest(registry)


class _DaemonCollector(Collector):
    def __init__(self, control: Control) -> None:
        self._control = control

    def collect(self) -> Iterator[Metric]:
        try:
            health, live = self._control.status(), self._control.live()
        except EarmarkError:
            health = None
        listening = health is not None and health.status.state == "listening"
        yield GaugeMetricFamily("earmark_up", "Whether the daemon answers.", health is not None)
        yield GaugeMetricFamily("earmark_listening", "Whether the daemon can hear.", listening)
        if health is None:
            return
        status = health.status
        yield GaugeMetricFamily("earmark_level_dbfs", "The input's level.", status.level_dbfs)
        yield GaugeMetricFamily("earmark_problems", "Problems that the status reports.", len(status.problems))
        yield GaugeMetricFamily("earmark_load_ratio", "The daemon's share of one core.", health.load)
        yield GaugeMetricFamily("earmark_uptime_seconds", "Since the daemon began.", health.uptime_s)
        yield CounterMetricFamily("earmark_dropped_seconds", "Audio lost to a slow machine.", status.dropped_s)
        counts = dict.fromkeys(status.classes.events, 0) | health.event_counts
        scenes = {name: name == status.scene for name in (*status.classes.scenes, "unknown")}
        for family, values in (
            (CounterMetricFamily("earmark_events", "Detections since the daemon began.", labels=["name"]), counts),
            (GaugeMetricFamily("earmark_confidence", "Each class's score now.", labels=["name"]), live.confidences),
            (GaugeMetricFamily("earmark_threshold", "Where each event fires.", labels=["name"]), live.thresholds),
            (GaugeMetricFamily("earmark_scene", "1 for the current scene.", labels=["name"]), scenes),
        ):
            for name, value in values.items():
                family.add_metric([name], value)
            yield family
