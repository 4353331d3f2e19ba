"""The shaders that shadefuzz ships."""
