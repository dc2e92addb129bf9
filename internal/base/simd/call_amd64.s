#include "textflag.h"

// func call(r routine, arguments unsafe.Pointer)
TEXT ·call(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ r+0(FP), AX
	MOVQ arguments+8(FP), DI
	JMP  AX
