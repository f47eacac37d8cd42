"""What the workstation and the node both run: fixed-point kernels, event logic, wire protocol."""
