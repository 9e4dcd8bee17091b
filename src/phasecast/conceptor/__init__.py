"""Conceptors (Jaeger 2014): their algebra, a memory for patterns, and a classifier."""

from phasecast.conceptor.algebra import Conceptor
from phasecast.conceptor.classifier import ConceptorClassifier
from phasecast.conceptor.memory import ConceptorMemory
from phasecast.conceptor.published import Recipe

__all__ = ["Conceptor", "ConceptorClassifier", "ConceptorMemory", "Recipe"]
