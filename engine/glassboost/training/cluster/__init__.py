"""Training on a Dask cluster, where the rows stay on their workers.

On the client, `train` gathers a `summary` of each column and learns the schema, features and bins from it
(`plan`). It then trains an ordinary `Run` on a `backend`, which sends its requests through `workers`.

Each worker has an actor (`all_reduce`) that holds its `partitions`, and bins them into a `worker_state`. The
first worker's `driver` grows the trees from the sum of all the workers' histograms.
"""
