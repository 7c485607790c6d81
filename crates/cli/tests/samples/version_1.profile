cenju-profile	1
process	9000000	7000000	12000000
region	long	src/main.rs	15	20	7000000	2	0.125	0	0
original	3	the original code has been faster
region	short	src/main.rs	9	1	500	1	0	0	0
original	1	too little work
activity	0	long	2000000	2000000	2000000	1000000	0
activity	0		2000000	0	500000	0	0
activity	1	long	2000000	1500000	2000000	1000000	0
activity	1	a<b>&c	2000000	0	0	0	1000000
end
