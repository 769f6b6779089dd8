"""HDF5. Only `library`, `listing` and `writing` import h5py."""
