"""What makes a server one worker of a cluster. Only `ray_workers` knows of Ray. See `docs/cluster.md`."""
