! The body of a test of one type's calls, which the including subroutine has renamed.
    integer :: block
    data = 10*CJPeId() + [0, 1, 2, 3, 4]
    got = 0
    call asend(next(), data, 3, 2)
    call arecv(previous(), got(2), 3, 2)
    call expect(all(nint(1.0*got) == [0, 0, 0, 2, 0, 4] + 10*previous()*[0, 1, 0, 1, 0, 1]), "ASend")
    if (CJPeId() == 1) call send(0, data(1:5:2), 3, 1)
    if (CJPeId() == 0) call recv(1, got(6:2:-2), 3, 1)
    if (CJPeId() == 0) call expect(all(nint(1.0*got) == [0, 14, 0, 12, 0, 10]), "Send")
    call asend(next(), data(5), 1, 1)
    call recv(previous(), got(1), 1, 1)
    call expect(nint(1.0*got(1)) == 10*previous() + 4, "one element")
    call alloc(6, block)
    call put(block, next(), 1, 3, data, 2, 4)
    call CJSysBarrier()
    call read(block, 0, 1, got, 6, 1)
    call expect(all(nint(1.0*got) == [0, 0, 0, 0, 4, 0] + 10*previous()*[0, 1, 0, 0, 1, 0]), "Put")
    call get(block, next(), 1, 3, got, 2, 2)
    call expect(all(nint(1.0*got([1, 3])) == 10*CJPeId() + [0, 4]), "Get")
    call CJFree(block)
