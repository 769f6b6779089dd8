"""Two things that Python does with a file on other systems, but not on Windows."""

import io
import os
import sys

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, INT, LPCWSTR, LPVOID

    _READ, _READ_ATTRIBUTES = 1 << 31, 0x80
    _SHARE_READ_WRITE_DELETE, _OPEN_EXISTING, _FOLDERS_TOO = 7, 3, 1 << 25
    _BASIC_INFO = 0  # the times of creation, access, writing and change, then the attributes
    _TICK_NS, _TICKS_BEFORE_1970 = 100, 116_444_736_000_000_000
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
    _kernel.CreateFileW.restype = ctypes.c_ssize_t
    _kernel.GetFileInformationByHandleEx.argtypes = HANDLE, INT, LPVOID, DWORD
    _kernel.CloseHandle.argtypes = (HANDLE,)

    def _failure(path: str) -> OSError:
        code = ctypes.get_last_error()
        return OSError(None, ctypes.FormatError(code).rstrip("."), path, code)

    def _handle(path: str, access: int, flags: int = 0) -> int:
        handle: int = _kernel.CreateFileW(
            path, access, _SHARE_READ_WRITE_DELETE, None, _OPEN_EXISTING, flags, None
        )
        if handle == -1:
            raise _failure(path)
        return handle

    def open_shared(path: str) -> io.FileIO:
        """For reading. Python's own `open` lets nobody else delete or rename the file."""
        return io.FileIO(msvcrt.open_osfhandle(_handle(path, _READ), os.O_RDONLY | os.O_NOINHERIT))

    def changed_at(path: str) -> int:
        """When it was last written or renamed, in nanoseconds. `st_ctime` is its creation here."""
        handle, info = _handle(path, _READ_ATTRIBUTES, _FOLDERS_TOO), (ctypes.c_int64 * 5)()
        try:
            if not _kernel.GetFileInformationByHandleEx(
                handle, _BASIC_INFO, info, ctypes.sizeof(info)
            ):
                raise _failure(path)
        finally:
            _kernel.CloseHandle(handle)
        ticks: int = info[3] or info[2]  # FAT keeps only the time of writing
        return (ticks - _TICKS_BEFORE_1970) * _TICK_NS

else:
    open_shared = io.FileIO

    def changed_at(path: str) -> int:
        return os.stat(path).st_ctime_ns
