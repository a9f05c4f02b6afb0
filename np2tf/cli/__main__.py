from np2tf.cli import main

main(prog_name="np2tf")
