"""What draws on several analyses: the main job, the bulletin and patrol sheets."""
