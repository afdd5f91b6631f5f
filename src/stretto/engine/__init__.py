"""Stretto's logic, free of Prefect and Dask."""
