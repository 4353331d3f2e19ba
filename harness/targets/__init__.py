"""Things that consume SPIR-V: drivers, tools, commands and chains of them."""
