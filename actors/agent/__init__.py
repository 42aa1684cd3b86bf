"""The tool loop, its tools and the engines, shared by lead, worker and reviewer."""
