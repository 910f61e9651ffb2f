"""All that differs between machines: devices, threads, memory and processes."""
