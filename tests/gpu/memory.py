"""The GPU's view of memory: only what the runtime has allocated through driver.c."""

import ctypes

driver = ctypes.CDLL(None)
driver.host_address.argtypes = [ctypes.c_uint64, ctypes.c_uint64]
driver.host_address.restype = ctypes.c_void_p


class Fault(Exception):
    """The kernel did what would crash or hang a GPU, or what this one cannot simulate."""


def is_mapped(address: int, size: int) -> bool:
    return driver.host_address(address, size) is not None


def _translate(address: int, size: int) -> int:
    host_address: int | None = driver.host_address(address, size)
    if host_address is None:
        raise Fault(f"nothing is mapped at {address:#x}")
    return host_address


def read(address: int, size: int) -> bytes:
    return ctypes.string_at(_translate(address, size), size)


def write(address: int, data: bytes) -> None:
    ctypes.memmove(_translate(address, len(data)), data, len(data))


def load(address: int, size: int) -> int:
    return int.from_bytes(read(address, size), "little")


def store(address: int, size: int, value: int) -> None:
    write(address, value.to_bytes(size, "little"))
