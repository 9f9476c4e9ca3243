"""Names for the array types that the stages pass around."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Integers = NDArray[Any]
Booleans = NDArray[Any]
Records = NDArray[Any]
