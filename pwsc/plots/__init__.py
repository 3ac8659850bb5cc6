"""Pictures of results. Each function draws on `ax`, or on a new pyplot figure, and returns the axes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
