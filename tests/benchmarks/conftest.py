import sys
from pathlib import Path

# Last, since tests/ has a module of the same name as one of the scripts.
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
