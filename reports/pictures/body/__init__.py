"""Pictures of a MuJoCo body. They need no display and no OpenGL."""
