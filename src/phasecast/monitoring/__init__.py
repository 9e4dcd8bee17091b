"""Whether a signal has changed: anomalies against a normal record, and the regimes of a recording."""

from phasecast.monitoring.detector import AnomalyDetector
from phasecast.monitoring.findings import Findings
from phasecast.monitoring.segmentation import Segmentation, segment

__all__ = ["AnomalyDetector", "Findings", "Segmentation", "segment"]
