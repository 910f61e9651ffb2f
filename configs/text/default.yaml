# The preprocessing that measures best. The defaults are in TextOptions.
