"""Checked code: fresh expressions with known values, on which the shader's own result is made to depend."""
