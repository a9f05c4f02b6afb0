"""What `import np2tf` offers."""
