"""The search for periods in samples at uneven times. Inside it, time runs from 0 to 1 and frequency counts cycles."""
