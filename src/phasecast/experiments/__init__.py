"""The two papers' tables and figures."""
