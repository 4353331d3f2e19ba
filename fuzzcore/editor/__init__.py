"""Every change to a module goes through the editor, which keeps the analyses current.

`Editor` is one object. Its methods are spread over three layers: instructions, blocks and functions.
"""

from fuzzcore.editor.functions import FunctionEditor as Editor

__all__ = ["Editor"]
