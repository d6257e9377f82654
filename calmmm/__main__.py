from calmmm.cli import app

app(prog_name="calmmm")
