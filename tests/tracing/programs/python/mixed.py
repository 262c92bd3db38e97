import extension


def save():
    extension.save()  # @save


def middle():
    sorted([1], key=lambda _: extension.call(save))  # @middle


extension.call(middle)  # @outer
