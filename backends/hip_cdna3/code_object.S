/* Embeds the file that CODE_OBJECT names. */
    .section .rodata
    .balign 4096
    .global cdna3_code_object, cdna3_code_object_end
    .hidden cdna3_code_object, cdna3_code_object_end
cdna3_code_object:
    .incbin CODE_OBJECT
cdna3_code_object_end:

    .section .note.GNU-stack, "", %progbits
