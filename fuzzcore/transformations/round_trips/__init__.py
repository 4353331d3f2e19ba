"""Sending a value through another form and back, and moving values between phis and memory."""
