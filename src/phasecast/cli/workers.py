"""The options that say where work runs."""

from typing import Annotated

from cyclopts import Parameter

Jobs = Annotated[int, Parameter(help="The number of cores to use; -1 is all. The result does not depend on it.")]
Cluster = Annotated[str | None, Parameter(help="Run on the workers of the Dask scheduler at this address.")]
