"""What Dus knows beyond the code: memories, standing instructions, skills and lessons."""
