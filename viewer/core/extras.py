"""The optional parts of the distribution, and what to say when one is not installed."""

import sys
from dataclasses import dataclass
from importlib.util import find_spec


@dataclass(frozen=True, slots=True)
class Extra:
    name: str
    purpose: str
    module: str

    @property
    def installed(self) -> bool:
        return find_spec(self.module) is not None

    @property
    def advice(self) -> str:
        if getattr(sys, "frozen", False):
            return "This application was built without it: install Recordscope with pip instead."
        return f'Run pip install ".[{self.name}]" in Recordscope\'s source folder.'

    def needed_for(self, what: str) -> str:
        return f"{what} needs the extra '{self.name}', which is not installed. {self.advice}"


REMOTE = Extra("remote", "s3://, gs://, hf://, https:// and sftp:// paths", "fsspec")
ARRAYRECORD = Extra("arrayrecord", "ArrayRecord files", "array_record")
CLUSTER = Extra("cluster", "--scheduler, for work on a Dask cluster", "distributed")
COMPRESSION = Extra("compression", "Snappy and Zstandard files", "cramjam")
TIFF = Extra("tiff", "TIFF in rare codings, such as LERC", "imagecodecs")
PROTO = Extra("proto", "protobuf schemas as .proto text", "grpc_tools")
MEDIA = Extra("media", "video, compressed sound, and playing sound", "av")
TOKENS = Extra("tokens", "token ids as text", "tokenizers")
PARQUET = Extra("parquet", "Parquet and Arrow files", "pyarrow")
HDF5 = Extra("hdf5", "HDF5 files", "h5py")
EXTRAS = (REMOTE, PARQUET, HDF5, TOKENS, PROTO, TIFF, MEDIA, COMPRESSION, ARRAYRECORD, CLUSTER)
