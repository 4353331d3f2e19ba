"""What a test is: a shader, its buffers and expectations, its result, and the form in which it is stored."""
