"""Many machines, on Dask. Only those who ask for a cluster import this package."""
