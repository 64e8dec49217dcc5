/* Embeds the file that CODE_OBJECT names, as the array SYMBOL. */
    .section .rodata
    .balign 4096
    .global SYMBOL
    .hidden SYMBOL
SYMBOL:
    .incbin CODE_OBJECT

    .section .note.GNU-stack, "", %progbits
