"""Work in other processes: jobs, and pools of workers here or on a cluster."""
