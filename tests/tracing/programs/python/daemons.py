import os
import threading
import time

import extension


def save():
    extension.save_for_ever()  # @save


for _ in range(2):
    threading.Thread(target=save, daemon=True).start()
while os.path.getsize("extension") < 200:
    time.sleep(0.001)
