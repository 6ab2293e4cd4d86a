"""MuJoCo models as tasks."""
