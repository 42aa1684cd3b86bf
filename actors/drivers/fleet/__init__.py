"""Runs checks and workers' commands on other machines, through a Dask cluster.

Only `cluster` and `serving` import Dask, which comes with the extra `fleet`.
"""
