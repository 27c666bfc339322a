"""Shows a warehouse following a small shop, on throwaway servers."""
