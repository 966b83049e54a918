"""Training and prediction on Dask, where rows stay on their workers.

On the client, `train` gathers summaries (`summary`), makes a plan of them (`plan`) and follows a `run`.
`workers` reaches the actors (`all_reduce`), each of which has a `share` of the rows. For training a share is
binned into a `worker_state`, and the first worker's `driver` grows trees from all the holders' histograms.
"""
