"""Many runs of a grid of experiments, on local cores or a cluster."""
