"""URDF files, which lack what a simulation needs: a floor, a free base and motors."""
