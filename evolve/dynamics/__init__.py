"""A fast rigid-body simulator that follows MuJoCo, with an episode in each lane of a vector."""
