"""Where each rank of a job spent its time, from a folder of Parquet traces.

python dask_ranks.py FOLDER [SCHEDULER_ADDRESS]
"""

import sys

import dask.dataframe as dd
from dask.distributed import Client

if __name__ == "__main__":
    folder, *address = sys.argv[1:]
    with Client(*address) if address else Client(n_workers=2, dashboard_address=None):
        events = dd.read_parquet(folder, columns=["rank", "clock", "name", "self_ns"])
        on_host = events[events["clock"] == "host"]
        totals = on_host.groupby(["rank", "name"])["self_ns"].sum().compute()
    print(totals.nlargest(20).reset_index().to_string(index=False))
